# The simulated device, and the programs that run on it. scripts/demo-setup runs this in the
# directory that is to hold them, with ROOT (the repository) and ROCM (a prefix) set.

VPATH = $(ROOT)/examples/capture $(ROOT)/tests/e2e/capture/programs $(ROOT)/capture/include $(ROOT)/tests/device
CFLAGS = -O1 -Wall -Wextra -D_GNU_SOURCE -I$(ROOT)/examples/capture -I$(ROOT)/capture/include -Iinclude
# The runtime's own needs are met when it runs, perhaps by another C library than this one.
LDFLAGS = -pthread -Wl,--allow-shlib-undefined -Wl,--unresolved-symbols=ignore-in-shared-libs
library = $(firstword $(wildcard $(ROCM)/lib/$(1).so $(ROCM)/lib/$(1).so.[0-9]))
HIP = $(call library,libamdhip64)
STAND_IN = stand_in/libamdhip64.so.6 -Wl,-rpath,'$$ORIGIN/stand_in'
OTHER_HIPS = stand_in/renamed.so stand_in/opaque.so stand_in/registering.so
HEADERS = hip.h scenarios.h stand_in_hip.h Makefile

all: run on_gpu device.so gfx90a.hsaco gfx1100.hsaco two_streams two_streams.so hip_work hip_lives hsa_work stub_table \
	hip_graphs hip_stacks hang rccl_work load_hips other_tool.so subscribe subscribers roctx/libroctx64.so.4 $(OTHER_HIPS)

run: run.in
	sed 's|@ROCM@|$(ROCM)|; s|@HERE@|$(CURDIR)|' $< >$@
	chmod +x $@

# `on_gpu NAME` runs one of the programs here.
on_gpu:
	printf '#!/bin/sh\nname=$$1\nshift\nexec "%s/run" "%s/$$name" "$$@"\n' '$(CURDIR)' '$(CURDIR)' >$@
	chmod +x $@

device.so: $(wildcard $(ROOT)/tests/device/src/*.rs)
	cargo build --quiet --release --manifest-path $(ROOT)/tests/device/Cargo.toml --target-dir ../cargo
	install ../cargo/release/libsimulated_device.so $@

%.hsaco: kernels.hip compile_kernels | run device.so
	./run ./compile_kernels $* <$< >$@

compile_kernels: compile_kernels.c
	$(CC) $(CFLAGS) $< $(call library,libhiprtc) $(LDFLAGS) -o $@

two_streams hang hip_work hip_lives hip_graphs hip_stacks rccl_work: %: %.c $(HEADERS)
	$(CC) $(CFLAGS) -fPIC $< $(HIP) -ldl $(LDFLAGS) -o $@

two_streams.so: two_streams.c $(HEADERS)
	$(CC) $(CFLAGS) -shared -fPIC $< $(HIP) $(LDFLAGS) -o $@

# They are linked with empty functions under the agent's name, so that building them needs no rocpd.
subscribe subscribers: %: %.c rocpd.h two_streams.c link/librocpd_agent.so $(HEADERS)
	$(CC) $(CFLAGS) $< $(HIP) link/librocpd_agent.so $(LDFLAGS) -o $@

link/librocpd_agent.so: rocpd.h
	mkdir -p link
	sed -n 's/^[a-z][a-z0-9_]* \(rocpd_[a-z_]*\)(.*/void \1(void) {}/p' $< | \
		$(CC) -xc - -shared -Wl,-soname,librocpd_agent.so -o $@

hsa_work: hsa_work.c stand_in/libamdhip64.so.6 $(HEADERS)
	mkdir -p include
	ln -sfn $(ROCM)/include/hsa include/hsa
	$(CC) $(CFLAGS) $< $(call library,libhsa-runtime64) $(STAND_IN) $(LDFLAGS) -o $@

stub_table: stub_table.c stand_in/libamdhip64.so.6 $(HEADERS)
	$(CC) $(CFLAGS) -std=gnu17 -O2 $< $(STAND_IN) -ldl $(LDFLAGS) -o $@

load_hips: load_hips.c hip.h
	$(CC) $(CFLAGS) $< -ldl -o $@

stand_in/libamdhip64.so.6 $(OTHER_HIPS): stand_in_hip.c stand_in_hip.h
stand_in/opaque.so: private OPTIONS = -DOPAQUE
stand_in/registering.so: stand_in/register.so
stand_in/registering.so: private OPTIONS = -DREGISTERS -Wl,--no-as-needed stand_in/register.so -Wl,-rpath,'$$ORIGIN'
stand_in/register.so: stand_in_register.c
roctx/libroctx64.so.4: stand_in_roctx.c
other_tool.so: other_tool.c
stand_in/libamdhip64.so.6 $(OTHER_HIPS) stand_in/register.so roctx/libroctx64.so.4 other_tool.so:
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -std=gnu17 -O2 -shared -fPIC -Wl,-soname,$(@F) $(filter %.c,$^) $(OPTIONS) -o $@

# The stand-in has to come before the real HIP in the search path.
hsa_work stub_table: LDFLAGS += -Wl,--disable-new-dtags

rccl_work: CFLAGS += -std=gnu17
hang hip_stacks: CFLAGS += -g

.DELETE_ON_ERROR:
