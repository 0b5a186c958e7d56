name: exposure wedge
show: examples
driver: python3 driver.py
