# frozen_string_literal: true

# Under `pf2c record` the command's copy is loaded already, and the program's own may be another.
return if defined?(Pf2c) && Pf2c.respond_to?(:start)

require_relative "pf2c/engine"
require_relative "pf2c/options"
require_relative "pf2c/profile"
require_relative "pf2c/recording"

# A sampling profiler. docs/options.md lists the options.
module Pf2c
  class << self
    # Starts the process's one recording.
    def start(**options)
      start_recording(Options.resolve(options), :msgpack)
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

      options = Options.resolve(options)
      return profile_window(options, &block) if running?

      recording = start_recording(options, :firefox)
      around(block) { recording.stop_wherever_it_is }
    end

    private

    def start_recording(options, fallback_format)
      raise Error, "the profiler is already running" if running?

      destination = Destination.new(options.out, options.format, fallback_format)
      Recording.new(options, destination, spool_path: destination.spool_path).start
    end

    def profile_window(options, &block)
      destination = Destination.new(options.out, options.format, :firefox)
      from = microseconds_now
      around(block) do
        Recording.snapshot(window: [from, microseconds_now]).tap { |profile| destination.write(profile) }
      end
    end

    def microseconds_now = Process.clock_gettime(Process::CLOCK_REALTIME, :microsecond)

    # Runs the program's block and then, however that ends, ours. An error of the program's beats one of ours.
    def around(work)
      begin
        work.call
        returned = true
      ensure
        begin
          profile = yield
        rescue Error
          raise if returned
        end
      end
      profile
    end
  end
end
