"""The OpenCue gateway: its gRPC calls, translated onto the farm's own actions."""
