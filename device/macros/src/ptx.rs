//! The host's stand-in for inline PTX: it uses the same variables, so lints agree on both targets.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Expr, Result, Token, parenthesized};

pub fn on_host(input: TokenStream) -> Result<TokenStream> {
    statements.parse2(input)
}

fn statements(input: ParseStream) -> Result<TokenStream> {
    let root: TokenTree = input.parse()?;
    let private = quote!(#root::__private);
    let (mut reads, mut writes, mut end) = (Vec::new(), Vec::new(), None);
    while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
        if input.peek(Ident::peek_any) && input.peek2(Token![=]) {
            input.call(Ident::parse_any)?;
            input.parse::<Token![=]>()?;
        }
        let keyword = input
            .fork()
            .call(Ident::parse_any)
            .map(|word| word.to_string());
        match keyword.as_deref() {
            Ok("options" | "clobber_abi") => {
                if keyword_and_group(input)?
                    .into_iter()
                    .any(|word| word.to_string() == "noreturn")
                {
                    end = Some(quote!(::core::unreachable!()));
                }
            }
            Ok("const" | "sym") => {
                input.call(Ident::parse_any)?;
                let operand: Expr = input.parse()?;
                reads.push(quote!(&#operand));
            }
            Ok(direction @ ("in" | "out" | "lateout" | "inout" | "inlateout")) => {
                keyword_and_group(input)?;
                let mut operand: Expr = input.parse()?;
                if direction.starts_with("in") {
                    reads.push(quote!(#operand));
                }
                if input.parse::<Option<Token![=>]>>()?.is_some() {
                    operand = input.parse()?;
                }
                if direction.ends_with("out") && !matches!(operand, Expr::Infer(_)) {
                    writes.push(operand);
                }
            }
            // The template, kept so that lints do not take two instructions for the same code.
            _ => reads.push(input.parse::<Expr>()?.into_token_stream()),
        }
    }
    Ok(quote!({
        #(::core::hint::black_box(#reads);)*
        #private::run_ptx_on_host();
        #(#writes = #private::only_on_device();)*
        #end
    }))
}

/// Parses `word(..)`, and returns what is in the parentheses.
fn keyword_and_group(input: ParseStream) -> Result<TokenStream> {
    input.call(Ident::parse_any)?;
    let content;
    parenthesized!(content in input);
    content.parse()
}
