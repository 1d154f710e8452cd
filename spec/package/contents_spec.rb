# frozen_string_literal: true

require_relative "stranger"

RSpec.describe "the gem's files", :once do
  subject(:files) { Gem::Specification.load(File.join(Stranger::CHECKOUT, "pf2c.gemspec")).files }

  it "are all that the engine, the library and the viewer are made of" do
    sources = Dir.glob("{exe,ext,lib}/**/*", base: Stranger::CHECKOUT)
                 .select { File.file?(File.join(Stranger::CHECKOUT, _1)) }.grep_v(/\.so\z|package\.json\z/)

    expect(files).to include(*sources, "README.md", "LICENSE.txt", "docs/reference/options.md")
  end

  it "hold nothing built, and nothing for working on pf2c" do
    expect(files.grep(%r{\.(so|o|png|json|rbs|rake)\z|\A(spec|bench|bin|tmp)/|development})).to be_empty
  end
end
