# frozen_string_literal: true

# The tasks are in rakelib/; `rake -T` lists them. bin/test sets a machine up and runs them all.
task default: %i[core spec]
