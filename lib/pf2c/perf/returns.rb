# frozen_string_literal: true

require_relative "definition"

module Pf2c
  module Perf
    # Reads a source whose methods are wrapped. A `return` in a block is right but slow, since it unwinds the machine
    # stack; so where `next` leaves the wrapper and nothing else, it takes that word's place.
    class Returns
      Node = RubyVM::AbstractSyntaxTree::Node

      # Inside these, `next` means something else.
      BARRIERS = %i[SCOPE WHILE UNTIL FOR ONCE POSTEXE DEFINED].freeze
      WORD = "return"

      # `wrapped_count` is of the methods whose whole body is the wrapper.
      attr_reader :edits, :wrapped_count

      def initialize(source)
        @source = source
        @edits = []
        @wrapped_count = 0
        visit(source.tree, false)
      end

      private

      def visit(node, in_wrapper)
        type = node.type
        parts = node.children
        block = wrapper_in(parts.last) if %i[DEFN DEFS].include?(type)
        return visit_method(node, block) if block

        replace(node) if in_wrapper && type == :RETURN
        in_wrapper &&= !BARRIERS.include?(type)
        # A jump out of an ensure clause also drops the exception on its way: that stays as it was written.
        visit(parts.pop, false) if type == :ENSURE && parts.last
        parts.each { |part| visit(part, in_wrapper) if part.is_a?(Node) }
      end

      def visit_method(node, block)
        @wrapped_count += 1
        *receiver, _name, scope = node.children
        [*receiver, scope.children[1]].each { |part| visit(part, false) }
        body = block.children.last
        visit(body, true) if body
      end

      def wrapper_in(scope)
        body = scope.children.last
        body = body.children.last if body&.type == :BLOCK && only_after_semicolon?(body)
        return unless body&.type == :ITER

        call, block = body.children
        block if call.type == :CALL && call.children[1] == Definition::FRAME
      end

      # The parser keeps an empty statement for a semicolon after the parameters.
      def only_after_semicolon?(statements)
        statements.children[..-2].to_a.all? { |node| node.type == :BEGIN && node.children.none? }
      end

      def replace(node)
        at = @source.start_of(node)
        @edits << [at, WORD.size, "  next"] if @source.bytes[at, WORD.size] == WORD
      end
    end
    private_constant :Returns
  end
end
