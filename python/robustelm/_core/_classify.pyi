"""What cpp/bindings/bind_classify.cpp defines."""
