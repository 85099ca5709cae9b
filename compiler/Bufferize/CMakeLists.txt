tensorc_stage(Bufferize)
