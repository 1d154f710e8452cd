# frozen_string_literal: true

module Pf2c
  module Perf
    # One `def`, and the two insertions that put its body into a block without moving a line:
    #
    #   def area(r); ::Pf2c::Perf.__frame(7) do;          def area(r) = ::Pf2c::Perf.__frame(7) { PI * r * r }
    #     PI * r * r
    #   end end
    class Definition
      FRAME = :__frame
      # The parameters' node stops short of their closing parenthesis.
      HEADER_TAIL = /\G(?>(?:\s|#.*)*)\)/
      EQUALS = /\G(?:[ \t]|\\\r?\n)*=/

      # `calls` are the names that it calls on itself. `reason` is why it is left alone, if it is.
      attr_reader :node, :name, :label, :calls
      attr_accessor :reason

      def initialize(node, owner, path)
        @node = node
        @name = owner.b << node.children[-2].name.b
        @label = "#{@name} ".b << path.b << ":#{node.first_lineno}"
        @calls = []
        @reason = nil
      end

      def short_name = node.children[-2]

      def edits(source, id)
        opening, is_endless = body_start(source)
        finish = source.end_of(node)
        call = "::Pf2c::Perf.#{FRAME}(#{id})"
        return [[opening, 0, " #{call} { "], [finish, 0, " }"]] if is_endless

        [[opening, 0, "; #{call} do;"], [finish, 0, " end"]]
      end

      private

      def body_start(source)
        at = source.end_of(node.children.last.children[1])
        at = HEADER_TAIL.match(source.bytes, at)&.end(0) || at
        equals = EQUALS.match(source.bytes, at)
        equals ? [equals.end(0).to_i, true] : [at, false]
      end
    end
    private_constant :Definition
  end
end
