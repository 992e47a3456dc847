"""What cpp/bindings/bind_encoding.cpp defines."""
