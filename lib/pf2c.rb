# frozen_string_literal: true

# Under `pf2c record` the command's copy is loaded already, and the program's own may be another.
return if defined?(Pf2c) && Pf2c.respond_to?(:start)

require_relative "pf2c/boot/engine"
return unless Pf2c.supported?

# All that a plain start, a stop and a trace need. The rest is left to Late, since a trap handler may do any of them.
require_relative "pf2c/recording/block_profile"
require_relative "pf2c/boot/late"
require_relative "pf2c/options/options"
require_relative "pf2c/profile"
require_relative "pf2c/recording/recording"
require_relative "pf2c/trace"

# A sampling profiler. docs/reference/options.md lists the options.
module Pf2c
  autoload :Middleware, "#{__dir__}/pf2c/middleware"
  Late.read_ahead

  class << self
    # Starts the process's one recording.
    def start(**options)
      Recording.prepare(Options.resolve(options), :msgpack).start
      nil
    end

    # Ends the recording, saves it to its `out`, and returns its Profile.
    def stop = Recording.stop

    def running? = Native::Sampler.running?

    # The Profile so far. Sampling goes on.
    def snapshot = Recording.snapshot

    # The Profile of a block. Inside a running recording, it is the part of that recording that the block lasts.
    def profile(**options, &block)
      raise ArgumentError, "Pf2c.profile needs a block" unless block

      BlockProfile.new(Options.resolve(options), block).run
    end

    # What one block costs on this thread: objects, GC, malloc, I/O and time. It needs no recording.
    def trace(&) = Trace.send(:measure, &)

    # Writes every live object to a file, from a forked child.
    def dump_heap(path)
      raise Error, "only the main Ractor can dump the heap" unless Ractor.current == Ractor.main

      Late.require("heap/heap_dump")
      HeapDump.write(path)
    end
  end
end
