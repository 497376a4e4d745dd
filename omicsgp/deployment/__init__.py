"""One model trained on all samples: fitting it, saving it, and scoring new samples with
it.
"""
