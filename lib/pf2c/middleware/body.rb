# frozen_string_literal: true

module Pf2c
  class Middleware
    # Stands for a response's body, whose work belongs to the request. Servers choose how to send a body by the methods
    # that it has, so this has the same ones.
    class Body
      def initialize(body, request)
        @body = body
        @request = request
      end

      # Rack::Lint calls #each after #to_ary has closed the body, so the parts that #to_ary gave are used again.
      def each(&block) = block ? @request.conclude { (@parts || @body).each(&block) } : enum_for(:each)

      def call(stream) = @request.conclude { @body.call(stream) }

      # Array#flatten and its kin call this without asking, and take nil for a no.
      def to_ary = (@request.conclude { @parts = @body.to_ary } if @body.respond_to?(:to_ary))

      def close = @request.conclude { @body.close if @body.respond_to?(:close) }

      def respond_to?(name, include_all = false) # rubocop:disable Style/OptionalBooleanParameter
        case name
        when :each, :call, :to_ary, "each", "call", "to_ary" then @body.respond_to?(name)
        else super
        end
      end

      private

      def respond_to_missing?(name, _include_all) = name != :to_str && @body.respond_to?(name)

      def method_missing(name, ...)
        respond_to_missing?(name, false) ? @body.public_send(name, ...) : super
      end
    end
    private_constant :Body
  end
end
