//! ONNX Runtime: its library, devices and sessions, the graph builder and the model store.
