# frozen_string_literal: true

require_relative "destination"
require_relative "options"
require_relative "recording"

module Pf2c
  # A recording of a program and of the Ruby programs that it runs, which find the file in their environment.
  module WholeProgram
    DEFAULT_OUT = "profile.msgpack"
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
        destination = Destination.new(options.out || DEFAULT_OUT, options.format, :msgpack)
        spool_path = destination.shared_spool_path
        ENV.update(JOIN => spool_path, "PF2C_OUT" => destination.path)
        start(options, destination, spool_path:)
      rescue Error, ArgumentError => e
        abort "pf2c: #{Output.printable(e.message)}" # the program has not begun
      end

      # Whatever is wrong was not this program's doing, and must not stop it.
      def join(spool_path)
        return unless ENV.fetch(ONLY_PID, Process.pid.to_s) == Process.pid.to_s

        options = Options.resolve({})
        destination = Destination.new(options.out, options.format, :msgpack)
        start(options, destination, spool_path:, joins: true)
      rescue Error, ArgumentError
        nil
      end

      def start(options, destination, **)
        ENV[ONLY_PID] = Process.pid.to_s unless options.children
        Recording.new(options, destination, **).start
      end
    end
  end
  private_constant :WholeProgram
end
