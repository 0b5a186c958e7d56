"""Jobs that will miss their deadlines: noticing them, and finding the change that saves each."""
