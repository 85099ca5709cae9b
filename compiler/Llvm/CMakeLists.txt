tensorc_stage(Llvm TensorcBufferize)
