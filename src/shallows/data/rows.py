from shallows.base.errors import naming as naming
