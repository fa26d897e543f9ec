"""ocosim's methods written again in JAX. They import nothing from ocosim."""

import os

import jax

os.environ["XLA_FLAGS"] = os.environ.get("XLA_FLAGS", "") + (
    " --xla_cpu_prefer_vector_width=512 --xla_cpu_multi_thread_eigen=false "
    # A whole loop becomes one function, which is many times faster.
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000 "
    # Plain sums are faster than XLA's trees of partial ones.
    "--xla_disable_hlo_passes=tree_reduction_rewriter"
)
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
