# frozen_string_literal: true

# Under `pf2c record` the command's copy has defined it, and the program's integrations may come from another.
return if Pf2c.const_defined?(:WhenLoaded, false)

module Pf2c
  # Runs a block once a library has defined one of its classes, without loading that library.
  module WhenLoaded
    NAME = Module.instance_method(:name) # a class may have a `name` of its own

    @waiting = {}
    @trace = TracePoint.new(:end) { |point| settle(point.self) }

    class << self
      # The block gets the class or module, once that has the instance method: others may open it before its library.
      def call(name, method, &)
        add(name, method, &)
        watch
      end

      # The same, but one that is not loaded yet waits for `look` or `watch`.
      def add(name, method, &block)
        @waiting[name] = [method, block] if Pf2c.supported?
      end

      def look = @waiting.dup.each_key { |name| find(name)&.then { settle(_1, name) } }

      # The first TracePoint of a process discards its compiled code.
      def watch
        look
        @trace.enable(target_thread: nil) unless @waiting.empty? || @trace.enabled?
      end

      # It sets off no autoload.
      def find(name)
        name.split("::").reduce(Object) do |scope, part|
          break unless scope.is_a?(Module) && !scope.autoload?(part, false) && scope.const_defined?(part, false)

          scope.const_get(part, false)
        end
      end

      private

      def settle(place, name = NAME.bind_call(place))
        method, block = @waiting[name]
        return unless method && (place.method_defined?(method) || place.private_method_defined?(method))
        return unless @waiting.delete(name) # another thread came first

        @trace.disable if @waiting.empty?
        block.call(place)
      end
    end
  end
  private_constant :WhenLoaded
end
