kernway_add_layer(ir
  SOURCES builder.cpp link.cpp names.cpp parse.cpp print.cpp report.cpp requirements.cpp verify.cpp
  USES kernway_base)
