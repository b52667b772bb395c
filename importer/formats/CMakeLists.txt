spanlight_library(formats
  SOURCES
    container/bytes.cpp container/json.cpp container/pickle.cpp container/zip_archive.cpp
    pt2/graph_reader.cpp pt2/higher_order.cpp pt2/module_stack.cpp pt2/payloads.cpp pt2/port_names.cpp
    pt2/reader.cpp pt2/schema.cpp
    checkpoint.cpp model_builder.cpp npz.cpp python_stack.cpp read_model.cpp safetensors.cpp
    stored_view.cpp tensor_tree.cpp torch_save.cpp
  PUBLIC spanlight_core
  PRIVATE deps::zip)

spanlight_library(torchscript
  SOURCES
    torchscript/archive.cpp torchscript/inliner.cpp torchscript/module_state.cpp torchscript/operators.cpp
    torchscript/reader.cpp
  PUBLIC spanlight_formats
  PRIVATE deps::torch)
