tensorc_stage(Fuse TensorcExpand TensorcFold)
