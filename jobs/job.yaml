input: in.smi
branches: {all: {stages: [count]}}
