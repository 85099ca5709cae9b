tensorc_stage(Expand)
