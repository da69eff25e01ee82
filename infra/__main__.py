"""The app that the local stack deploys: `python -m snowdock_infra CONFIG OUTDIR`."""

import sys

from aws_cdk import App

from . import Snowdock

config, outdir = sys.argv[1:]
app = App(outdir=outdir)
Snowdock(app, "Snowdock", config=config, local=True)
app.synth()
