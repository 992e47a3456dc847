"""What cpp/bindings/bind_explain.cpp defines."""
