kernway_add_layer(ir
  SOURCES builder.cpp names.cpp parse.cpp print.cpp report.cpp requirements.cpp verify.cpp
  USES kernway_base)
