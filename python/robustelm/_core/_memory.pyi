"""What cpp/bindings/bind_memory.cpp defines."""
