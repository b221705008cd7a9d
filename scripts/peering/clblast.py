"""CLBlast's SGEMM as installed, on the same OpenCL device, by the wall clock."""

from __future__ import annotations

import ctypes
from ctypes import byref, c_float, c_size_t, c_uint, c_ulong, c_void_p

import numpy as np

from peering.cases import Timer
from peering.clock import wall_timer
from peering.shapes import Shape

BLAS = ctypes.CDLL("libclblast.so.1")
CL = ctypes.CDLL("libOpenCL.so.1")
for creator in (CL.clCreateContext, CL.clCreateCommandQueue, CL.clCreateBuffer):
    creator.restype = c_void_p

ALL_DEVICE_TYPES = c_ulong(0xFFFFFFFF)
COPY_HOST_PTR = c_ulong(32)
ROW_MAJOR, NOT_TRANSPOSED = 101, 111


def devices() -> list[c_void_p]:
    """In the order of --list."""
    platforms, count = (c_void_p * 64)(), c_uint()
    CL.clGetPlatformIDs(64, platforms, byref(count))
    found = []
    for platform in platforms[: count.value]:
        ids = (c_void_p * 64)()
        if CL.clGetDeviceIDs(c_void_p(platform), ALL_DEVICE_TYPES, 64, ids, byref(count)) == 0:
            found += [c_void_p(device) for device in ids[: count.value]]
    return found


def gemm(shape: Shape, index: int) -> Timer:
    (m, k, n), device = shape, devices()[index]
    context = c_void_p(CL.clCreateContext(None, 1, byref(device), None, None, None))
    queue = c_void_p(CL.clCreateCommandQueue(context, device, c_ulong(0), None))

    def matrix(rows: int, columns: int) -> tuple[c_void_p, c_size_t, c_size_t]:
        """The buffer, its offset and its row length."""
        values = np.random.default_rng(1).random((rows, columns), np.float32)
        pointer = c_void_p(values.ctypes.data)
        buffer = CL.clCreateBuffer(context, COPY_HOST_PTR, c_size_t(values.nbytes), pointer, None)
        return c_void_p(buffer), c_size_t(0), c_size_t(columns)

    layout = (ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, c_size_t(m), c_size_t(n), c_size_t(k))
    operands = (c_float(1), *matrix(m, k), *matrix(k, n), c_float(0), *matrix(m, n))

    def multiply() -> None:
        status = BLAS.CLBlastSgemm(*layout, *operands, byref(queue), None) or CL.clFinish(queue)
        if status != 0:
            raise OSError(f"CLBlastSgemm failed with {status}")

    return wall_timer(multiply)
