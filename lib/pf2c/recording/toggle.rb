# frozen_string_literal: true

require_relative "extras"
require_relative "recording"
require_relative "signal_hooks"

module Pf2c
  # Starts and stops a whole program's recording at a signal. Each time adds to what the file holds.
  class Toggle
    def initialize(options, destination, spool_path)
      @options = options
      @destination = destination
      @spool_path = spool_path
      @ancestors = ProcessHooks.ancestors_by_fork
    end

    def listen(signal)
      Extras.install(@options)
      SignalHooks.listen(signal) { switch }
    end

    private

    def switch
      return if ProcessHooks.paused? || (!@options.children && @ancestors != ProcessHooks.ancestors_by_fork)

      current = Recording.current
      return switch_on unless current

      switch_off(current) if current.equal?(@recording) # else it is the program's own
    end

    def switch_on
      @recording = Recording.new(@options, @destination, spool_path: @spool_path, role: :adds).start
    rescue Error => e
      LossReport.tell(e)
    end

    def switch_off(recording)
      Recording.leave
      @destination.converted? ? convert_aside(recording) : recording.discard_spool
    end

    # Not in the trap handler, which holds up the main thread and cannot require a file. The program's exit waits.
    def convert_aside(recording)
      earlier = @converter
      @converter = Thread.handle_interrupt(Object => :never) do
        Thread.new do
          earlier&.join
          recording.save_quietly
        rescue StandardError, NoMemoryError
          nil # the spool stays, and can be reported on
        ensure
          earlier = nil # or each thread would keep all those before it alive
          recording.discard_spool
        end
      end
    end
  end
  private_constant :Toggle
end
