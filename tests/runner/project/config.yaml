workspace: "."

dataset:
- name: train_rows
  batch_size: 8
  type: DataLoader
  data_path: "{workspace}/data/train"
  sparse_slots: "click user items"
  dense_slots: "counts:3"
- name: test_rows
  batch_size: 8
  type: DataLoader
  data_path: "{workspace}/data/test"
  sparse_slots: "click user items"
  dense_slots: "counts:3"

hyper_parameters:
  optimizer:
    class: Adam
    learning_rate: 0.02
  vocabulary: 40
  dropout: 0
  metric_classes: false
  window: 3
mode: [trainer, judge]

runner:
- name: trainer
  class: train
  device: cpu
  epochs: 3
  phases: [learning]
  init_model_path: initial
  print_interval: 2
  save_checkpoint_interval: 2
  save_checkpoint_path: increment
  save_step_interval: 5
  save_step_path: steps
  save_inference_interval: 3
  save_inference_path: inference
  save_inference_feed_varnames: [user, items, counts]
  save_inference_fetch_varnames: [chances.tmp_2]
  runner_result_dump_path: results
- name: judge
  class: infer
  device: cpu
  phases: [testing]
  init_model_path: increment
  print_interval: 1

phase:
- name: learning
  model: "{workspace}/model.py"
  dataset_name: train_rows
  thread_num: 1
- name: testing
  model: "{workspace}/model.py"
  dataset_name: test_rows
  thread_num: 1
