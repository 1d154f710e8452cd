# frozen_string_literal: true

require_relative "signal_queue"

module Pf2c
  module CLI
    # Passes the signals that this process gets on to a child, once each. Ctrl-C, or a kill of the process group,
    # reaches the child by itself, and many servers take a second signal as an order to quit at once. A trap cannot tell
    # how a signal was sent, so an idle witness waits in the group: if a signal killed it too, the child has had it.
    class SignalRelay
      SIGNALS = %w[INT TERM HUP QUIT USR1 USR2 ALRM].freeze
      WITNESS_TIMEOUT_S = 2
      # The kernel signals the members of a group one by one, and this process may be woken before the last.
      DELIVERY_S = 0.05

      # The names of the signals that have come.
      attr_reader :received

      # Yields to start the child, and gives its Process::Status.
      def self.run(&) = new.run(&)

      def initialize(more_signals = [])
        @more_signals = more_signals - SIGNALS
        @received = []
      end

      def run
        SignalQueue.trapping(SIGNALS + @more_signals) do |signals|
          start_witness
          witness_answers? # its traps are set by then
          relay_until_exit(signals, yield)
        end
      ensure
        stop_witness
      end

      private

      def relay_until_exit(signals, pid)
        waiter = Thread.new do
          Process.wait2(pid).last
        ensure
          signals.finish
        end
        while (signal = signals.pop)
          received << signal
          relay(signal, pid)
        end
        waiter.value
      end

      def relay(signal, pid)
        Process.kill(signal, pid) unless sent_to_group?(signal) && Process.getpgid(pid) == Process.getpgrp
      rescue Errno::ESRCH, Errno::EPERM
        nil # it has just ended, or runs as another user
      end

      def sent_to_group?(signal)
        sleep DELIVERY_S
        status = @witness&.join(WITNESS_TIMEOUT_S)&.value unless witness_answers?
        start_witness if status
        [status&.termsig, status&.exitstatus].include?(Signal.list[signal])
      end

      # Whether the witness still echoes. A signal sent to it earlier kills it before it can, however busy the machine.
      def witness_answers?
        @witness_input&.syswrite("\n")
        output = @witness_output
        !(output.sysread(1) if output&.wait_readable(WITNESS_TIMEOUT_S)).nil?
      rescue SystemCallError, IOError
        false
      end

      # Some signals would not kill the witness, so it traps those and exits with the signal's number.
      def witness_command
        return ["cat"] if @more_signals.empty?

        traps = @more_signals.map { |signal| Signal.list[signal] }.map { |number| "trap 'exit #{number}' #{number}" }
        ["sh", "-c", [*traps, "while read -r line; do echo; done"].join("; ")]
      end

      # The witness ends when its input closes, so it cannot outlive this process.
      def start_witness
        stop_witness
        reader, @witness_input = IO.pipe
        @witness_output, writer = IO.pipe
        @witness = Process.detach(Process.spawn(*witness_command, in: reader, out: writer, err: File::NULL,
                                                                  close_others: true, rlimit_core: 0))
      rescue SystemCallError
        @witness = nil
      ensure
        [reader, writer].each { |io| io&.close }
      end

      def stop_witness = [@witness_input, @witness_output].each { |io| io&.close }
    end
  end
end
