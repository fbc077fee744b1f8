"""CNSlab's entry in the ISMIS 2011 contest: two instruments a clip."""
