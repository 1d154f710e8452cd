# frozen_string_literal: true

require "open3"
require_relative "../viewer/shop_profile"

RSpec.describe "the html format", :tmpdir do
  before { ShopProfile.write_all }

  def data_in(html) = Zlib.gunzip(html.scan(/<data value="(.*?)"/).map { |(piece)| piece.unpack1("m0") }.join)

  it "is written inside a program without loading anything but pf2c, and without a warning" do
    library = File.expand_path("../../lib", __dir__)
    program = <<~RUBY
      before = $LOADED_FEATURES.dup
      Pf2c::Profile.load("after.msgpack").write("shop.html")
      print(($LOADED_FEATURES - before).grep_v(%r{/lib/pf2c/}))
    RUBY
    output, = Open3.capture2e({ "LC_ALL" => "C" }, RbConfig.ruby, "-w", "--disable-gems", "-I", library, "-rpf2c",
                              "-e", program)
    expect(output).to eq("[]")
    expect(data_in(File.binread("shop.html"))).to include(ShopProfile::SOURCE)
  end

  it "holds no source that has changed, and none of the profile's text as markup" do
    File.write("shop.rb", "# a secret")
    Pf2c::Profile.load("after.msgpack").write("shop.html")
    html = File.binread("shop.html")
    expect(html).not_to include("onerror")
    expect(data_in(html)).to include('"changed"')
    expect(data_in(html)).not_to include("a secret")
  end
end
