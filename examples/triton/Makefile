# The PTX is committed, so that the example needs no Triton. `make -B` builds it again.
ptx: base head

base: STAGES = 2
head: STAGES = 4

# Keeps what a workflow would upload, without the build machine's folders.
base head: compile.py
	rm -rf $@
	python3 compile.py $@ $(STAGES)
	find $@ -type f ! -name project.ptx ! -name project.json -delete
	sed -i -e 's|"$(CURDIR)/|"examples/triton/|' -e 's|"/[^"]*/site-packages/|"|' $@/*/*

.PHONY: ptx
