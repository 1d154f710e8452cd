# frozen_string_literal: true

require_relative "destination"
require_relative "../options/options"
require_relative "recording"

module Pf2c
  # A recording of a program and of the Ruby programs that it runs, which find the file in their environment.
  module WholeProgram
    JOIN = "PF2C_JOIN"
    # With `children` off, only this process goes on recording, through an exec too.
    ONLY_PID = "PF2C_ONLY_PID"

    class << self
      def record
        spool_path = ENV.fetch(JOIN, nil)
        spool_path ? join(spool_path) : lead
      end

      private

      def lead
        options = Options.resolve({})
        Extras.check(options)
        destination = Destination.for_program(options)
        spool_path = destination.shared_spool_path
        ENV.update("PF2C_OUT" => destination.path, LossReport::VARIABLE => nil)
        ENV[JOIN] = start(options, destination, spool_path, :leads)
      rescue Error, ArgumentError => e
        abort "pf2c: #{Output.printable(e.message)}" # the program has not begun
      end

      # A child that cannot join the recording runs on unrecorded: the fault is not its own.
      def join(spool_path)
        return unless ENV.fetch(ONLY_PID, Process.pid.to_s) == Process.pid.to_s

        LossReport.address = ENV.fetch(LossReport::VARIABLE, nil)
        options = Options.resolve({})
        destination = Destination.joining(spool_path, options)
        start(options, destination, spool_path, :joins)
      rescue Error, ArgumentError => e
        LossReport.tell(e)
      end

      # Gives the path of the spool that is used.
      def start(options, destination, spool_path, role)
        ENV[ONLY_PID] = Process.pid.to_s unless options.children
        Extras.watch_pools if options.time_mode == :wall
        signal = options.toggle_signal
        return Recording.new(options, destination, spool_path:, role:).start.spool_path unless signal

        require_relative "toggle"
        Toggle.new(options, destination, spool_path).listen(signal)
        spool_path
      end
    end
  end
  private_constant :WholeProgram
end
