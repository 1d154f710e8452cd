# frozen_string_literal: true

require_relative "../boot/engine"

module Pf2c
  module Perf
    # Ruby source, and its tree by the interpreter's own parser. Prism is a gem: a copy that was loaded before Bundler
    # would clash with the one that the program pins. Positions are in bytes.
    class Source
      BYTE_ORDER_MARK = "\xEF\xBB\xBF".b.freeze

      attr_reader :bytes

      def self.read(path) = new(File.binread(path).delete_prefix(BYTE_ORDER_MARK))

      def initialize(bytes)
        @bytes = bytes
        @line_starts = bytes.each_line("\n").with_object([0]) { |line, starts| starts << (starts.last + line.bytesize) }
      end

      # As for a file, a magic comment overrides this encoding.
      def text = bytes.dup.force_encoding(Encoding::UTF_8)

      def tree = Native::Trampolines.quietly(RubyVM::AbstractSyntaxTree, :parse, [text])

      def compile(path)
        Native::Trampolines.quietly(RubyVM::InstructionSequence, :compile, [text, path, File.realpath(path)])
      end

      def start_of(node) = @line_starts.fetch(node.first_lineno - 1) + node.first_column

      def end_of(node) = @line_starts.fetch(node.last_lineno - 1) + node.last_column

      def slice(node) = bytes[start_of(node)...end_of(node)].to_s

      # An edit is a position, how many bytes to drop there, and what to put in their place. Of two at one position
      # the later goes first, so that an inner method closes before the outer.
      def edit(edits)
        done = 0
        ordered = edits.sort_by.with_index { |(at), order| [at, -order] }
        edited = ordered.each_with_object("".b) do |(at, drop, put), out|
          out << bytes[done...at].to_s << put
          done = at + drop
        end
        Source.new(edited << bytes[done..].to_s)
      end
    end
    private_constant :Source
  end
end
