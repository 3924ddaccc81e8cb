FROM nvidia/cuda:13.0.0-devel-ubuntu24.04
ENV TORCH_CUDA_ARCH_LIST="8.0;8.9;10.0a;12.0a"
COPY . /tilekit
