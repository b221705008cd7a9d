// The least that a kernel can do and still show that it ran.

kernel void count(global uint *launches) { *launches += 1; }
