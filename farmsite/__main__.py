from farmsite.cli import main

if __name__ == "__main__":
    main()
