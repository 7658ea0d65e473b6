# CIFAR-10 from a sample in the archive's own layout: its first 4,000 training images, and 500 test
# images per class decoded from a JPEG copy. The sample is not bundled. Add its directory
# with --config 'mirrors=[data/bundled,DIR]'.
datasets:
  cifar10:
    title: CIFAR-10 sample
    note: >-
      This is a sample, not the CIFAR-10 archive: the first 4,000 training images, and 500 test
      images per class decoded from a JPEG copy.
    optional: false
    files:
      archive:
        name: cifar-10-sample-binary.tar.gz
        sha256: 70283a33363ac73f77936e72472e295af55cfb8ec1a6b9dd58ccff35fd41ead5
        urls: []
    size: { rows: 9000, smallest_class: 366 }
    blog: { test: 200 }
    holdout: { validation: 200 }
