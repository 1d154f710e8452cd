# frozen_string_literal: true

module Pf2c
  # Wraps one of Ruby's methods so that other libraries can wrap it too, by alias or by prepend, earlier or later.
  #
  # The wrapper takes the method's place, behind whatever is prepended, and keeps it under a private name. If it were
  # prepended, a later alias_method would copy it, and the copy's `super` would lead back to its own caller for ever.
  class Wrapper
    # `warn(uplevel:)` skips frames of such a file, as do the libraries that look for who required them.
    FILE = "<internal:pf2c>"

    @names = 0

    # Each method is kept under a name of its own, since one receiver can have several: Kernel has two of `exec`.
    def self.new_name = :"__pf2c_wrapped_#{@names += 1}"

    # `body` is Ruby source, in which ORIGINAL names the wrapped method and Pf2c's constants are in scope. It is not a
    # block, because a method that is made from a block cannot be called in another Ractor.
    def initialize(owner, name, parameters, body, file: FILE)
      @owner = owner
      @file = file
      @name = name
      @source = "def #{name}(#{parameters})\n#{body}\nend"
      @unwrapped = own_method
    end

    # Does nothing the second time, unless the wrapper is gone: if it wrapped a test's stub, it goes with that stub.
    def install
      original = own_method
      return if original.nil? || @owner.frozen? || (@is_installed && original != @unwrapped)

      @is_installed = true
      @owner.is_a?(Class) || @owner.instance_method(@name).owner == @owner ? replace(original) : prepend
    end

    private

    def replace(original)
      kept = Wrapper.new_name
      @owner.send(:private, @owner.define_method(kept, original))
      private_names = @owner.private_instance_methods(false) # private_method_defined? would ask a prepended module
      define(@owner, kept, private_names.include?(@name))
    end

    # Once a method that is prepended to a module has called `super`, CRuby (4.0 too) goes on calling the method that it
    # found then, and would miss a replacement. Prepending does no harm here, since an alias would recurse already.
    def prepend
      @unwrapped = nil
      @owner.prepend(Module.new.tap { define(_1, :super, @owner.private_method_defined?(@name)) })
    end

    def define(place, original, is_private)
      source = "#{is_private ? "private" : "public"} #{@source.gsub("ORIGINAL", original.name)}"
      place.module_eval(source, @file, 1)
    end

    # The owner's own definition, behind those of prepended modules.
    def own_method
      method = @owner.instance_method(@name) if @owner.method_defined?(@name) || @owner.private_method_defined?(@name)
      method = method.super_method while method && method.owner != @owner
      method
    end
  end
  private_constant :Wrapper
end
