# frozen_string_literal: true

module Pf2c
  module CLI
    # An idle shell in this process group, which tells of the signals that it gets. Nobody knows its pid, so those were
    # sent to the whole group. It ends when its input closes, and so cannot outlive this process.
    class SignalWitness
      TIMEOUT_S = 2
      # A trap ends a `read` as the end of the input does.
      ECHO = 'while trapped=; if read -r line; then echo "$line"; else [ "$trapped" ]; fi; do :; done'

      def initialize(names)
        @names = names
        @questions = 0
        reader, @input = IO.pipe
        @output, writer = IO.pipe
        traps = names.map { |name| "trap 'trapped=1; echo #{name}' #{Signal.list.fetch(name)}" }
        Process.detach(Process.spawn("/bin/sh", "-c", [*traps, ECHO].join("; "), in: reader, out: writer,
                                                                                 err: File::NULL, close_others: true))
        take_signals # its traps are set by then
      rescue SystemCallError
        nil # without it every signal is taken for this process's own
      ensure
        [reader, writer].each { |io| io&.close }
      end

      # Those since the last call. It tells of them before it echoes a question, however busy the machine.
      def take_signals
        lines = [] #: Array[String]
        @input.puts(question = (@questions += 1).to_s)
        lines << @output.readline(chomp: true) while lines.last != question && @output.wait_readable(TIMEOUT_S)
        lines.select { |line| @names.include?(line) }
      rescue SystemCallError, IOError
        []
      end

      def close = [@input, @output].each { |io| io&.close }
    end
  end
end
