# The policy of the demo cluster.
queues:
  # Across AMD cards, MIG instances, vGPU and Aliyun shares, which Volcano would count apart.
  research: {accelerator_caps: {GPU: 6}}
