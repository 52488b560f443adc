"""Tests a WGSL kernel through wgpu-py, with no GPU: lockstep exec --check -- pytest"""
from pathlib import Path

import numpy as np
import pytest
import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras


@pytest.fixture(scope="session")
def device():
    set_instance_extras(backends=["Vulkan"], flags=["Debug"])  # keeps lines and labels
    return wgpu.gpu.request_adapter_sync().request_device_sync()


@pytest.mark.parametrize("n", [1, 64, 1000])
def test_scale(device, n):
    values = np.arange(n, dtype=np.float32)
    buffers = [
        device.create_buffer_with_data(label="factor", data=np.float32([2.5]), usage="UNIFORM"),
        device.create_buffer_with_data(label="values", data=values, usage="STORAGE|COPY_SRC"),
    ]
    source = (Path(__file__).parent.parent / "scale.wgsl").read_text()
    module = device.create_shader_module(label="examples/scale.wgsl", code=source)
    pipeline = device.create_compute_pipeline(label="scale", layout="auto", compute={"module": module})
    entries = [{"binding": i, "resource": {"buffer": buffer}} for i, buffer in enumerate(buffers)]

    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass()
    work.set_pipeline(pipeline)
    work.set_bind_group(0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
    work.dispatch_workgroups((n + 63) // 64)
    work.end()
    device.queue.submit([encoder.finish()])

    np.testing.assert_allclose(np.frombuffer(device.queue.read_buffer(buffers[1]), np.float32), 2.5 * values)
