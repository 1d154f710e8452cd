# frozen_string_literal: true

# Lets `pf2c threads`, `pf2c top` and `pf2c record --pid` reach this process and its forks. See docs/reference/live.md.
require_relative "../pf2c"

module Pf2c
  # Under `pf2c record` the engine is the command's, which may be too old to listen.
  if Native.const_defined?(:Listener, false)
    Standby.on_departure { Native::Listener.stop }
    Standby.on_arrival { Native::Listener.start }
  end
end
