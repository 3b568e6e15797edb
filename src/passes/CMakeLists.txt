kernway_add_layer(passes
  SOURCES alignment.cpp attempts.cpp borders.cpp bounds.cpp check_divisions.cpp checking.cpp clone.cpp converge_barriers.cpp
          copy_arguments.cpp cost.cpp counters.cpp dead_code.cpp effects.cpp even_loops.cpp explanation.cpp
          fold.cpp inline.cpp intervals.cpp lifetimes.cpp linear_form.cpp loops.cpp pacing.cpp pipeline.cpp
          polling.cpp promote.cpp proof.cpp ranges.cpp resolve_pointers.cpp rewriter.cpp roots.cpp
          short_floats.cpp simplify.cpp specialise.cpp speculate.cpp split_exits.cpp split_selects.cpp
          stack_rows.cpp subgroups.cpp uniformity.cpp unroll.cpp unset_reads.cpp version_loops.cpp warps.cpp
          meetings.cpp
  USES kernway_ir)
set_target_properties(kernway_passes PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 11)
