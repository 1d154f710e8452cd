# frozen_string_literal: true

require_relative "extras"
require_relative "recording"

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
      Late.require("recording/signal_hooks")
      SignalHooks.listen(signal) { Native::Toggle.in_trap { |state| hear(state) } }
      Native::Toggle.install(Signal.list.fetch(signal), engine_settings)
      Standby.on_arrival { Native::Toggle.stand_by if answers? }
    end

    private

    def engine_settings
      Startup.settings(@options).merge(path: @spool_path, rotation: @destination.rotation,
                                       gzip: Output.new(@spool_path).gzip?, report_to: LossReport.address.to_s)
    end

    def answers? = @options.children || @ancestors == ProcessHooks.ancestors_by_fork

    # The state is :new, or says how the engine's own thread has left things, because this trap was late.
    def hear(state)
      return if state == :done || ProcessHooks.paused? || !answers?

      current = Recording.current
      return if current && !current.equal?(@recording) # it is the program's own
      return catch_up(state, current) unless state == :new

      current ? switch_off(current) : switch_on
    end

    def catch_up(state, halted)
      switch_off(halted) if halted
      return switch_on if state == :on

      convert_aside(new_recording) if !halted && @destination.converted?
    end

    def new_recording = Recording.new(@options, @destination, spool_path: @spool_path, role: :adds)

    def switch_on
      @recording = new_recording.start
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
