# The PTX is committed, so that the example needs no CUDA. `make -B` builds it again.
ptx: base/kernels.ptx head/kernels.ptx

# nvcc records absolute paths; sed keeps the build folder out of the committed files.
%.ptx: %.cu
	cd $(@D) && nvcc -ptx -lineinfo -arch=sm_86 kernels.cu
	sed -i 's|"$(CURDIR)/|"examples/stencil/|' $@

.PHONY: ptx
