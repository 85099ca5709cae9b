tensorc_stage(Fuse TensorcExpand)
