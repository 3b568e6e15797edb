kernway_add_layer(passes
  SOURCES bounds.cpp check_divisions.cpp converge_barriers.cpp copy_arguments.cpp dead_code.cpp effects.cpp
          fold.cpp inline.cpp pipeline.cpp promote.cpp resolve_pointers.cpp rewriter.cpp roots.cpp simplify.cpp
          speculate.cpp split_selects.cpp uniformity.cpp
  USES kernway_ir)
