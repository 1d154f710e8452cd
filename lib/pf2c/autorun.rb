# frozen_string_literal: true

# Records the whole program, with the options of the PF2C_* variables, and saves at exit.
require_relative "../pf2c"
return unless Pf2c.supported?

# Under `pf2c record` the command's copy has done this already.
unless Pf2c.running? || Pf2c.const_defined?(:Toggle)
  require_relative "recording/whole_program"
  Pf2c.const_get(:WholeProgram).record
end
